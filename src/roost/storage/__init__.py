"""Files: blobs, unfinished uploads and folder trees."""
