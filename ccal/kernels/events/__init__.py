"""From an event's samples to its evidences, radii and draws."""
