"""Files in folders and objects in S3 buckets, under one kind of path."""
