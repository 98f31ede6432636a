"""The SQLite database with the gallery and the sighting log. No other package contains SQL."""
