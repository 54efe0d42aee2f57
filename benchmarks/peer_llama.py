"""CADENCE's peer: a transformers Llama of the size of cadence-12m."""

import torch

from notelake.models.devices import mixed_precision
from notelake.training.cadence import count_parameters


def llama(n_tokens):
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 320, "intermediate_size": 1120, "num_hidden_layers": 8}
    config = LlamaConfig(
        vocab_size=n_tokens, num_attention_heads=5, max_position_embeddings=8192, **sizes
    )
    model, n_ours = LlamaForCausalLM(config), count_parameters("cadence-12m")
    print(f"Llama has {model.num_parameters():,} parameters, and cadence-12m {n_ours:,}.")
    return model


def updater(model):
    """A whole update from a batch of tokens, in the precision that CADENCE has on that device."""
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3, fused=True)

    def update(ids):
        with mixed_precision(ids.device):
            loss = model(ids, labels=ids, use_cache=False).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()

    return update
