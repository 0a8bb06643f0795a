"""Sample scenes: a Unity project, and a headless Python twin of each scene."""

SCENES = ("balance", "body", "corridor", "forage", "grid", "maze", "soccer")
