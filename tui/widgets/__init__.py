"""The widgets and drawing code that screens are composed of."""
