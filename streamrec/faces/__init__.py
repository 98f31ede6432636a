"""Face detection, landmark prediction and alignment in single images."""
