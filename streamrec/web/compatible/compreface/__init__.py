"""CompreFace's recognition, detection and verification services."""
