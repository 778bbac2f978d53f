"""The screens: the monitor, the match picker, the dashboard and help."""
