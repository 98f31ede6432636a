"""The APIs of DeepStack and CompreFace, as routers over `Recognizer`."""
