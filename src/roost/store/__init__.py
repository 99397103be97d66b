"""Tables, migrations, the append path and blobs."""
