"""From --env and the settings around it to games that can be started."""
