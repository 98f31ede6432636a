"""Review of the sighting log: clustering strangers, naming them, and search by image."""
