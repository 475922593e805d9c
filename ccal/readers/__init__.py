"""From the files that users have to the objects that a graph needs."""
