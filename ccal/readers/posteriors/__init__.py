"""From a pipeline's posterior file to one event: ordered source-frame samples and PE priors."""
