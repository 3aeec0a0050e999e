"""promptfoo's configs as suites: `importing` writes one, and the rest keeps promptfoo's meanings in a run."""
