"""Video output: annotation, the preview window, video files and clips."""
