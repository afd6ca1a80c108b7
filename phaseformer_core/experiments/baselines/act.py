"""Action Chunking with Transformers (Zhao et al. 2023)."""

import torch
from torch import Tensor, nn

from ...recipe import Network
from .base import Baseline, waves

LATENT = 32
KL_WEIGHT = 10.0
WIDENING = 6.25  # of the feed-forward layers: 512 to 3,200


def _layer(
    kind: type[nn.TransformerEncoderLayer | nn.TransformerDecoderLayer], network: Network
) -> nn.Module:
    heads = 8 if network.width >= 256 else 2
    inner = int(WIDENING * network.width)
    return kind(network.width, heads, inner, network.dropout, batch_first=True, norm_first=True)


def _encoder(network: Network) -> nn.Module:
    layers = (_layer(nn.TransformerEncoderLayer, network) for _ in range(network.depth))
    return nn.Sequential(*layers, nn.LayerNorm(network.width))


class Act(Baseline):
    """A conditional VAE: loss = error(decode(z, seen), a) + 10 KL(q(z | a, seen) ‖ N(0, I)).

    It acts with z = 0. Its temporal ensembling is the recipe's `actions.blend`.
    """

    def build(self) -> None:
        network, (steps, size) = self.recipe.network, self.shape
        width = network.width
        self.summary, self.action = nn.Linear(self.inputs, width), nn.Linear(size, width)
        self.posterior, self.moments = _encoder(network), nn.Linear(width, 2 * LATENT)
        self.embed = nn.ModuleList(nn.Linear(count, width) for count in [LATENT, *self.tokens])
        self.encoder, self.decoder = _encoder(network), _layer(nn.TransformerDecoderLayer, network)
        self.queries = nn.Parameter(torch.empty(steps, width).uniform_(-1, 1))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, size))

    def encode(self, seen: Tensor, actions: Tensor) -> tuple[Tensor, ...]:
        """The mean and the log variance of z, read at the token that holds the observation."""
        steps = torch.arange(actions.shape[1], device=actions.device)
        tokens = self.action(actions) + waves(steps, self.recipe.network.width, 1e-4)
        encoded = self.posterior(torch.cat([self.summary(seen)[:, None], tokens], 1))
        return self.moments(encoded[:, 0]).float().chunk(2, 1)

    def decode(self, latent: Tensor, seen: Tensor) -> Tensor:
        parts = zip(self.embed, [latent, *seen.split(self.tokens, 1)], strict=True)
        memory = self.encoder(torch.stack([embed(part) for embed, part in parts], 1))
        return self.head(self.decoder(self.queries.expand(len(seen), -1, -1), memory))

    def objective(self, seen: Tensor, actions: Tensor) -> Tensor:
        mean, log_variance = self.encode(seen, actions)
        latent = mean + (log_variance / 2).exp() * torch.randn_like(mean)
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum(1).mean() / 2
        return self.mean_error(self.decode(latent, seen), actions) + KL_WEIGHT * divergence

    def predict(self, seen: Tensor, generator: torch.Generator) -> Tensor:
        return self.decode(seen.new_zeros(len(seen), LATENT), seen)
