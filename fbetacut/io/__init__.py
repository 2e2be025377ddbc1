"""Files, databases and object stores."""
