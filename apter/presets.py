"""The CPU preset: models that are small enough to run every step without a GPU or an API key."""

PROSE_JUDGE = "google/flan-t5-base"
WRITER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
POLICY = "HuggingFaceTB/SmolLM2-135M-Instruct"

DEMO_MODELS = {
    PROSE_JUDGE: "Judges prose. It cannot read LaTeX.",
    WRITER: "Generates rubrics and judges maths.",
    POLICY: "The policy: answers queries and is trained.",
}
"""The description of each model, by its Hugging Face name."""
