"""What the commands of `app` and `indexer` share."""
