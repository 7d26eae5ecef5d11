// Loaded first by every Node process of a gate.
