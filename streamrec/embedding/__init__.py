"""An optional neural embedding, fused with the descriptors."""
