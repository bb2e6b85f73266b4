"""How messages travel: in batches sorted by target, or as broadcasts that are pulled."""
