import numpy as np
import pytest
import torch

from embedder.networks.autoencoder import Autoencoder, AutoencoderShape
from embedder.networks.encoder import EncoderShape, GroupEncoder
from embedder.networks.titles import Titles
from embedder.text.ragged import Ragged


@pytest.mark.parametrize("pooling", ["mean", "last"])
@pytest.mark.parametrize("words", [None, 3])
def test_a_padded_batch_equals_torchs_bilstm_on_each_title_alone(pooling, words):
    torch.manual_seed(0)
    encoder = GroupEncoder(
        EncoderShape(word_size=5, size=6, lstm_input=5, pooling=pooling, word_mean=False, lstm_words=words)
    )
    reference = torch.nn.LSTM(5, 3, bidirectional=True)
    onward, backward = (lstm.state_dict() for lstm in encoder.lstms)
    reference.load_state_dict(onward | {f"{name}_reverse": weight for name, weight in backward.items()})
    table, titles = torch.randn(9, 5), [[1, 2, 3, 4], [5], [6, 7]]

    batch = Titles.of(Ragged.from_lengths(np.concatenate(titles), [4, 1, 2]))
    for title, vector in zip(titles, encoder(batch, table, batch.word_mean(table)), strict=True):
        states, (final, _) = reference(table[title[:words]])
        torch.testing.assert_close(vector, states.mean(0) if pooling == "mean" else final.ravel())


def test_the_autoencoder_equals_a_dense_layer_over_an_input_that_is_zero_outside_one_block():
    torch.manual_seed(0)
    network = Autoencoder(
        AutoencoderShape(3, 3, group_size=4, word_size=2, size=8, activation="sigmoid", word_weight=0)
    )
    vectors, sparse = torch.randn(5, 4), torch.zeros(5, 12)
    sparse[:, 4:8] = vectors
    expected = (sparse @ network.blocks.reshape(12, 8) + network.bias).sigmoid()
    torch.testing.assert_close(network.hidden(1, vectors, torch.randn(5, 2)), expected)
