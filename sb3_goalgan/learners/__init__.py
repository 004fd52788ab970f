"""Parts that plug into stock SB3 algorithms: goal features, a policy and action noise."""
