"""A project's connections to language models."""

from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models

from apter.backends.base import ModelCapabilities, ModelSpec, TokenUsage
from apter.backends.usage import TokenPrices
from apter.judge import Mode, select_mode
from apter.presets import DEMO_MODELS
from workspace.models.projects import Project

MAX_CONNECTION_NAME_LENGTH = 200


class Connection(models.Model):
    """A model that a project can call: on the server at `base_url` or, without one, in the worker's process."""

    class Status(models.TextChoices):
        UNCHECKED = "unchecked", "Not checked yet"
        WORKS = "works"
        FAILED = "failed"

    project = models.ForeignKey(Project, models.CASCADE, related_name="connections")
    name = models.CharField(max_length=MAX_CONNECTION_NAME_LENGTH, blank=True)
    model = models.CharField(max_length=500)
    base_url = models.CharField(max_length=500, blank=True)
    api_key = models.CharField(
        max_length=2000,
        blank=True,
        validators=[RegexValidator(r"\A[!-~]*\Z", "A key has no spaces, and only ASCII characters.")],
    )
    version = models.CharField(max_length=100, blank=True, help_text="The revision of the model's weights.")
    concurrency = models.PositiveSmallIntegerField(default=8, validators=[MinValueValidator(1), MaxValueValidator(512)])
    calls_per_minute = models.PositiveIntegerField(
        null=True, blank=True, validators=[MinValueValidator(1), MaxValueValidator(10**9)]
    )
    tokens_per_minute = models.PositiveIntegerField(
        null=True, blank=True, validators=[MinValueValidator(100), MaxValueValidator(2 * 10**9)]
    )
    next_request_at = models.FloatField(
        default=0, help_text="The Unix time from which the rate limit allows a job that takes over slots to start."
    )
    input_token_price = models.FloatField(
        null=True, blank=True, validators=[MinValueValidator(0)], help_text="Per million tokens."
    )
    output_token_price = models.FloatField(
        null=True, blank=True, validators=[MinValueValidator(0)], help_text="Per million tokens."
    )
    cached_input_token_price = models.FloatField(
        null=True, blank=True, validators=[MinValueValidator(0)], help_text="Per million tokens."
    )
    spending_cap = models.FloatField(null=True, blank=True, validators=[MinValueValidator(0)], help_text="Per job.")
    capabilities = models.JSONField(default=dict, help_text="The result of the last successful check.")
    status = models.CharField(max_length=10, choices=Status, default=Status.UNCHECKED)
    error_message = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="unique_connection_name")]

    def __str__(self) -> str:
        return f"{self.name} (demo model)" if self.demo_note else self.name

    @property
    def spec(self) -> ModelSpec:
        """The description from which the library opens this model."""
        return ModelSpec(
            model=self.model,
            base_url=self.base_url,
            api_key=self.api_key,
            concurrency=self.concurrency,
            calls_per_minute=self.calls_per_minute,
            tokens_per_minute=self.tokens_per_minute,
            capabilities=ModelCapabilities(**self.capabilities),
            version=self.version,
        )

    @property
    def mode(self) -> Mode:
        """The best judging mode that the model's capabilities allow."""
        return select_mode(self.spec.capabilities)

    @property
    def prices(self) -> TokenPrices:
        return TokenPrices(self.input_token_price or 0, self.output_token_price or 0, self.cached_input_token_price)

    @property
    def demo_note(self) -> str:
        """The limitations of a small model from the CPU preset. Empty for any other model."""
        return DEMO_MODELS.get(self.model, "")

    def compute_cost(self, input_tokens: int, output_tokens: int) -> float | None:
        """Return the cost of `input_tokens` and `output_tokens`, or None if the connection has no prices."""
        if self.input_token_price is None and self.output_token_price is None:
            return None
        return self.prices.compute_cost(TokenUsage(input_tokens, output_tokens))
