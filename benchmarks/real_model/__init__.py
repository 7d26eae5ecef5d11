"""`make real-model`: what must hold however badly a model that we did not script does."""
