"""What carries out runs: workers, admission, durable steps and paid calls."""
