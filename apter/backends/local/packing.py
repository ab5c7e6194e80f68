"""A forward pass of a causal model over many prompts, in which every shared prefix is computed once.

The prompts form a prefix tree of tokens. The tree is flattened depth first into one sequence, in which a token attends
only to its ancestors. The sequence is processed in chunks, and keys and values are kept only for tokens that still have
unprocessed descendants.
"""

from bisect import bisect_left
from dataclasses import dataclass, field
from os.path import commonprefix

import torch
from transformers import DynamicCache

from apter.backends.local.loaded_model import LoadedModel

# By device type. The cost of attention is quadratic in the chunk length, and longer chunks gain little on a CPU.
CHUNK_TOKENS = {"cpu": 256, "cuda": 4096}


@dataclass
class PrefixTree:
    """A prefix tree in depth-first order. A node is an index into the three lists."""

    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    """For each node, the position of its token in the prompt."""
    subtree_ends: list[int] = field(default_factory=list)
    """For each node, an exclusive upper bound on its descendants."""
    last_nodes: dict[int, int] = field(default_factory=dict)
    """For each row, the node of its last token."""
    shared_lengths: dict[int, int] = field(default_factory=dict)
    """For each row, the number of its leading tokens that an earlier row added to the tree."""


def build_prefix_tree(rows: list[list[int]]) -> PrefixTree:
    """Build the prefix tree of `rows` of token IDs. Inserting them in sorted order gives the depth-first layout."""
    tree = PrefixTree()
    total_token_count = sum(map(len, rows))
    previous_row: list[int] = []
    path_nodes: list[int] = []
    for row_index in sorted(range(len(rows)), key=rows.__getitem__):
        row = rows[row_index]
        first_new_node = len(tree.tokens)
        shared_length = len(commonprefix([previous_row, row]))
        # The nodes of the previous row that are past the shared prefix get no more descendants.
        for node in path_nodes[shared_length:]:
            tree.subtree_ends[node] = first_new_node
        tree.tokens += row[shared_length:]
        tree.positions += range(shared_length, len(row))
        tree.subtree_ends += [total_token_count] * (len(row) - shared_length)
        path_nodes[shared_length:] = range(first_new_node, len(tree.tokens))
        tree.shared_lengths[row_index] = shared_length
        tree.last_nodes[row_index] = path_nodes[-1]
        previous_row = row
    return tree


def compute_last_hidden_states(loaded_model: LoadedModel, tree: PrefixTree) -> torch.Tensor:
    """Compute the final hidden state at the last token of each row of `tree`, in row order."""
    tokens = loaded_model.to_tensor(tree.tokens)
    positions = loaded_model.to_tensor(tree.positions)
    subtree_ends = loaded_model.to_tensor(tree.subtree_ends)
    output_nodes = sorted(set(tree.last_nodes.values()))
    output_states = []
    cache = DynamicCache()
    cached_nodes = tokens[:0]

    all_nodes = torch.arange(len(tokens), device=tokens.device)
    for chunk_nodes in all_nodes.split(CHUNK_TOKENS[tokens.device.type]):
        start = int(chunk_nodes[0])
        stop = int(chunk_nodes[-1]) + 1
        key_nodes = torch.cat([cached_nodes, chunk_nodes])
        query_nodes = chunk_nodes[:, None]
        is_ancestor_or_self = (key_nodes <= query_nodes) & (query_nodes < subtree_ends[key_nodes])
        attention_mask = torch.where(is_ancestor_or_self, 0, -torch.inf).to(loaded_model.model.dtype)
        hidden_states = loaded_model.model.base_model(
            input_ids=tokens[None, chunk_nodes],
            position_ids=positions[None, chunk_nodes],
            attention_mask=attention_mask[None, None],
            cache=cache,
            use_cache=True,
        ).last_hidden_state[0]

        chunk_output_nodes = output_nodes[bisect_left(output_nodes, start) : bisect_left(output_nodes, stop)]
        output_states.append(hidden_states[[node - start for node in chunk_output_nodes]])

        has_pending_descendants = subtree_ends[key_nodes] > stop
        cached_nodes = key_nodes[has_pending_descendants]
        if len(cached_nodes) < len(key_nodes):
            _filter_cache(cache, has_pending_descendants)

    output_indices = [bisect_left(output_nodes, tree.last_nodes[row]) for row in range(len(tree.last_nodes))]
    return torch.cat(output_states)[output_indices]


def _filter_cache(cache: DynamicCache, keep_mask: torch.Tensor) -> None:
    """Drop from every layer of `cache` the tokens for which `keep_mask` is False."""
    for layer in cache.layers:
        layer.keys = layer.keys[:, :, keep_mask]
        layer.values = layer.values[:, :, keep_mask]
