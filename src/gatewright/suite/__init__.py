"""From a suite file to validated settings, with every error placed on its line."""
