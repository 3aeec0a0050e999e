"""A load run's figures and gates, by the same metrics and the same rule for missing values as any run's."""
