"""Statistics: confidence intervals, agreement, bias correction and logistic regression."""
