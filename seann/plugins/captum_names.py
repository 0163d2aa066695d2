"""The Captum methods that a config can name."""

GRADIENT_METHODS = (
    *("Saliency", "InputXGradient", "IntegratedGradients", "DeepLift", "GradientShap"),
    *("GuidedBackprop", "Deconvolution", "GuidedGradCam", "LayerGradCam"),
)
PERTURBATION_METHODS = ("Occlusion", "FeatureAblation", "Lime", "KernelShap", "ShapleyValueSampling")
CAPTUM_METHODS = GRADIENT_METHODS + PERTURBATION_METHODS
