"""The local polynomial estimator of η, for which the method's rates are proved."""
