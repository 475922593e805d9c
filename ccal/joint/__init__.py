"""The joint posterior of many events and pulsars."""
