"""The actions that keys and the command palette run. They import no screen."""
