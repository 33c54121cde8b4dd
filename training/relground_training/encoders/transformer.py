"""A BERT-like or RoBERTa-like model as the encoder."""

from typing import Any, ClassVar

import torch
import transformers
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoTokenizer

from relground.errors import InvalidInput
from relground.model.pieces import SpecialTokens, Vocabulary
from relground_training.encoders.base import Encoder, Rows

# On a CPU, plain attention is a third faster to train than the fused kernel at these lengths.
_OPTIONS: dict[str, Any] = {"attn_implementation": "eager"}


class _PooledDropout(nn.Dropout):
    """Cuts its mask from noise drawn once. Drawing each anew takes a tenth of a CPU's step."""

    _noise: ClassVar[dict[tuple[float, torch.dtype], Tensor]] = {}
    _SIZE = 1 << 22

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p and input.is_cpu and input.numel() < self._SIZE // 2):
            return super().forward(input)
        key = self.p, input.dtype
        if key not in self._noise:
            kept = torch.rand(self._SIZE, generator=torch.Generator().manual_seed(0)) >= self.p
            self._noise[key] = kept.to(input.dtype) / (1 - self.p)
        start = int(torch.randint(self._SIZE // 2, ()))
        return input * self._noise[key][start : start + input.numel()].view(input.shape)


class Transformer(Encoder):
    def __init__(self, transformer: Any) -> None:
        # Frozen word vectors keep words that training never shows next to those that it does.
        words = transformer.get_input_embeddings().requires_grad_(False)
        super().__init__(words.embedding_dim, transformer.config.hidden_size)
        transformer.config.use_cache = False
        transformer.pooler = None
        self.transformer = transformer
        for name, module in list(transformer.named_modules()):
            if isinstance(module, nn.Dropout):
                transformer.set_submodule(name, _PooledDropout(module.p))
        # RoBERTa counts places from just past its padding token.
        self._first_place = getattr(transformer.embeddings, "padding_idx", -1) + 1
        self.longest = transformer.config.max_position_embeddings - 4

    @classmethod
    def pretrained(cls, name: str) -> tuple["Transformer", Vocabulary]:
        """From the Hugging Face Hub or a folder."""
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            tokenizer: Any = AutoTokenizer.from_pretrained(name, add_prefix_space=True)
            config = AutoConfig.from_pretrained(name)
            for rate in {"attention_probs_dropout_prob", "attention_dropout"} & {*vars(config)}:
                setattr(config, rate, 0.0)
            special = SpecialTokens(
                start=tokenizer.cls_token_id,
                end=tokenizer.sep_token_id,
                pad=tokenizer.pad_token_id,
                mask=tokenizer.mask_token_id,
                unknown=tokenizer.unk_token_id,
            )
            model = AutoModel.from_pretrained(name, config=config, dtype=torch.float32, **_OPTIONS)
            return cls(model), Vocabulary(tokenizer.backend_tokenizer, special)
        except (AttributeError, OSError, TypeError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise InvalidInput(
                f"cannot load {name!r} as a BERT-like model ({cause}); "
                "give bilstm, prnn, a bundle, or a model's folder or name on the Hugging Face Hub",
                "--encoder",
            ) from error

    @classmethod
    def rebuilt(cls, settings: dict[str, Any]) -> "Transformer":
        auto_model: Any = AutoModel
        return cls(auto_model.from_config(AutoConfig.for_model(**settings), **_OPTIONS))

    def settings(self) -> dict[str, Any]:
        config = self.transformer.config.to_diff_dict()
        return {key: value for key, value in config.items() if key[0] != "_"}

    def read(self, rows: Rows) -> Tensor:
        states: Tensor = self._run(rows).last_hidden_state
        return states

    def inner_states(self, rows: Rows) -> tuple[Tensor, Tensor]:
        # The top layers are given over to whatever the model was last trained for.
        layers = self._run(rows, output_hidden_states=True).hidden_states
        third = (len(layers) - 1) / 3
        return layers[0], torch.cat([layers[round(third)], layers[round(2 * third)]], -1)

    def _run(self, rows: Rows, **options: bool) -> Any:
        return self.transformer(
            inputs_embeds=self.transformer.get_input_embeddings()(rows.ids) + self.case(rows.cases),
            position_ids=rows.places + self._first_place,
            attention_mask=-1e4 * (~rows.sees[:, None]).float(),
            **options,
        )
