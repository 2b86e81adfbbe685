"""`unmask bench`: each part measures the product beside its baselines, in one run."""
