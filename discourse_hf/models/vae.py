"""This module holds the variational autoencoder and the re-anchoring risk of Dou et al. (sections 5 and 6.2)."""

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

from .configuration_relation import RelationClassifierConfig
from .recurrence import recur
from .standardiser import Standardiser

_FILTER_WIDTHS = (2, 4)
_ACTIVE_VARIANCE = 0.01
_FEWEST_ROWS, _MOMENTUM, _MOMENTUM_OF_A_ROW = 4, 0.1, 0.02
_TINY = 1e-6
# From a variance of 1, the noise would drown mu, and the VAE would start out collapsed.
_FIRST_LOG_VARIANCE = -4.0


class BatchStandardiser(Standardiser):
    """A batch normalisation of the VAE's input, which uses running statistics outside training and in tiny batches.

    Pairs differ by a small part of the encoder's state, which the VAE would otherwise ignore; and the risk would be
    lowest if the encoder gave every pair the same state.
    """

    def standardise_batch(self, states: Tensor, mask: Tensor) -> Tensor:
        """Standardise (pairs, tokens, hidden), of which only the tokens in `mask` are real."""
        rows = states[mask]
        self.observe(rows)
        if not self.training:
            return self.forward(states)
        if len(rows) >= _FEWEST_ROWS:
            mean, deviation = rows.mean(0), (rows.var(0) + _TINY).sqrt()
            self.mean.lerp_(mean.detach(), _MOMENTUM)
            self.deviation.lerp_(deviation.detach(), _MOMENTUM)
            return (states - mean) / deviation
        # A few rows have no spread of their own to speak of, so theirs is measured from the running mean.
        momentum, offsets = _MOMENTUM_OF_A_ROW * len(rows), rows.detach() - self.mean
        self.mean.add_(offsets.mean(0), alpha=momentum)
        self.deviation.copy_(self.deviation.square().lerp(offsets.square().mean(0) + _TINY, momentum).sqrt())
        return self.forward(states)


class VaeEncoder(nn.Module):
    """The VAE's encoder: a BiLSTM, followed by convolutions of two widths."""

    def __init__(self, config: RelationClassifierConfig) -> None:
        super().__init__()
        self.lstm = nn.LSTM(config.encoder_config.hidden_size, config.lstm_size, bidirectional=True)
        self.convolutions = nn.ModuleList(nn.Conv1d(2 * config.lstm_size, config.filters, w) for w in _FILTER_WIDTHS)
        self.dropout = nn.Dropout(config.vae_dropout)
        self.output = nn.Linear(len(_FILTER_WIDTHS) * config.filters, 2 * config.latent_size)

    def forward(self, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Map (pairs, tokens, hidden) to mu and the log-variance, each (pairs, tokens, latent)."""
        hidden = recur(self.lstm, states, mask).transpose(1, 2)
        # The filters look ahead into zeros, which are the same whether or not they are padding.
        maps = [
            conv(functional.pad(hidden, (0, w - 1))) for conv, w in zip(self.convolutions, _FILTER_WIDTHS, strict=True)
        ]
        features = functional.gelu(torch.cat(maps, dim=1)).transpose(1, 2)
        mean, log_variance = self.output(self.dropout(features)).chunk(2, dim=-1)
        return mean, log_variance + _FIRST_LOG_VARIANCE


class VaeDecoder(nn.Module):
    """The VAE's decoder: a BiLSTM that maps the latent vectors back to the encoder's width."""

    def __init__(self, config: RelationClassifierConfig) -> None:
        super().__init__()
        self.lstm = nn.LSTM(config.latent_size, config.lstm_size, bidirectional=True)
        self.output = nn.Linear(2 * config.lstm_size, config.encoder_config.hidden_size)

    def forward(self, latent: Tensor, mask: Tensor) -> Tensor:
        return self.output(recur(self.lstm, latent, mask))


def sample(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Draw from the normal distribution with this mean and log-variance, by the reparameterisation trick."""
    return mean + torch.randn_like(mean) * (log_variance / 2).exp()


def kl_divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Return KL(N(mu, sigma^2) || N(0, 1)), for each unit."""
    return (mean.square() + log_variance.exp() - 1 - log_variance) / 2


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """Average (pairs, tokens, width) over the tokens in `mask`."""
    return values.where(mask[..., None], 0).sum(1) / mask.sum(1, keepdim=True)


def on_sphere(vectors: Tensor) -> Tensor:
    """Scale each vector to a mean square of 1."""
    return functional.normalize(vectors, dim=-1) * vectors.shape[-1] ** 0.5


def sampling_risk(variants: Tensor, anchors: Tensor, gold: Tensor, alpha: float, beta: float) -> Tensor:
    """Return L_B (equation 1): the mean of alpha f(V, B) - beta f(V, B-bar), with f the mean squared deviation.

    With alpha = beta the squares cancel and the risk falls without bound, so V is put on the embeddings' sphere.
    """
    deviation = (on_sphere(variants)[:, None] - anchors).square().mean(-1)
    own = deviation.gather(1, gold[:, None])[:, 0]
    others = (deviation.sum(1) - own) / max(len(anchors) - 1, 1)
    return (alpha * own - beta * others).sum() / max(len(gold), 1)


class Vae(nn.Module):
    """The variational autoencoder, which learns from `self_supervised_loss` alone.

    `latent` and `variant` pass gradients on to their input, and give none to this module's weights.
    """

    def __init__(self, config: RelationClassifierConfig) -> None:
        super().__init__()
        self.standardise = BatchStandardiser(config.encoder_config.hidden_size)
        self.encoder = VaeEncoder(config)
        self.decoder = VaeDecoder(config)
        self.kl_weight, self.free_bits = config.kl_weight, config.free_bits

    @torch.no_grad()
    def initialise(self) -> None:
        """Initialise the weights so that the signal keeps its size from layer to layer.

        With the encoder's small initial weights, the signal would shrink below the sampling noise. The classifier
        behind the VAE would then learn nothing.
        """
        for module in (*self.encoder.convolutions, self.encoder.output, self.decoder.output):
            nn.init.kaiming_normal_(module.get_parameter("weight"))
        self.encoder.output.weight[self.encoder.output.out_features // 2 :] = 0

    def latent(self, states: Tensor, mask: Tensor) -> Tensor:
        """Return Z: a sample in training, and mu otherwise."""
        mean, log_variance = _without_learning(self.encoder, states, mask)
        return sample(mean, log_variance) if self.training else mean

    def variant(self, states: Tensor, mask: Tensor) -> Tensor:
        """Return V: the decoded sample, averaged over the tokens; (pairs, hidden)."""
        return masked_mean(_without_learning(self.decoder, self.latent(states, mask), mask), mask)

    def self_supervised_loss(self, states: Tensor, mask: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """Return a token's squared error plus its weighted KL, divided by the encoder's width.

        A unit's KL below `free_bits` costs nothing, which keeps the posterior from collapsing onto the prior.
        """
        states = states.detach()
        mean, log_variance = self.encoder(states, mask)
        decoded = self.decoder(sample(mean, log_variance) if self.training else mean, mask)
        error, kl = (decoded - states)[mask].square().mean(), kl_divergence(mean, log_variance)[mask].mean(0)
        active = (mean[mask].var(0, correction=0) > _ACTIVE_VARIANCE).sum()
        loss = error + self.kl_weight * kl.clamp(min=self.free_bits).sum() / states.shape[-1]
        statistics = {"reconstruction": error, "kl": kl.sum(), "sigma": (log_variance[mask] / 2).exp().mean()}
        return loss, {name: value.detach() for name, value in statistics.items()} | {"active_units": active}


def _without_learning(module: nn.Module, *inputs: Tensor) -> Tensor:
    """Call a module so that gradients reach its inputs, and not its weights."""
    return functional_call(module, {name: weight.detach() for name, weight in module.named_parameters()}, inputs)
