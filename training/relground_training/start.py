"""The network that a run starts from, as `--encoder` names it."""

import torch

from relground.errors import InvalidInput
from relground.model.bundle import FULL, MANIFEST, Bundle, bundle_folder, shipped_folder
from relground.training_options import RunOptions
from relground_training.encoders.recurrent import RECURRENT
from relground_training.encoders.transformer import Transformer
from relground_training.encoders.word_vectors import WordVectors, read_glove
from relground_training.graphs import rebuild_classifier
from relground_training.inputs import Inputs
from relground_training.network import Network


def names_a_bundle(encoder: str | None) -> bool:
    return encoder not in RECURRENT and (bundle_folder(encoder) / MANIFEST).exists()


def starting_bundle(options: RunOptions) -> Bundle:
    """The one whose tagger and matcher the new bundle keeps or borrows."""
    if options.vectors and options.encoder not in RECURRENT:
        raise InvalidInput("only bilstm and prnn take word vectors; add --encoder", "--vectors")
    named = options.encoder if names_a_bundle(options.encoder) else None
    return Bundle.open(named or shipped_folder(FULL))


def starting_network(options: RunOptions, start: Bundle, main: Network, inputs: Inputs) -> Network:
    """`main` is the main network of `start`."""
    names = inputs.names
    if names_a_bundle(options.encoder):
        old = rebuild_classifier(start) or main
        network = old.with_new_classifier(len(names), exclusive=True)
        # It keeps what it knew of relations with the same name.
        with torch.no_grad():
            for row, relation in enumerate(start.manifest.relations):
                if relation.name in names:
                    for name, values in network.head.classifier.named_parameters():
                        known = old.head.classifier.get_parameter(name)
                        values[names.index(relation.name)] = known[row]
    elif options.encoder in RECURRENT:
        if options.vectors:
            table, vocabulary = read_glove(options.vectors, inputs.words())
        else:
            assert isinstance(main.encoder, Transformer)
            table = main.encoder.transformer.get_input_embeddings().weight.detach().cpu().clone()
            vocabulary = main.vocabulary
        head = RECURRENT[options.encoder](table.shape[1], len(names), True)
        network = Network(WordVectors(options.encoder, table), head, vocabulary)
    else:
        network = Network.from_encoder(str(options.encoder), len(names), exclusive=True)
    network.masked |= options.mask_entities
    return network.to(main.device)
