"""Azure, Bedrock and Vertex AI: their URLs, credentials and framing around the usual formats."""
