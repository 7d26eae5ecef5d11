"""The main flow and its steps: plan, code, check, publish, follow and close."""
