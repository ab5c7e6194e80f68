"""A real two-layer chat model, with random weights and a vocabulary of a few words, that trains in milliseconds."""

WORDS = ["rest", "water", "bleach", "sleep", "and", "user", "assistant", "?"]
EOS_TOKENS = ["<|end|>", "<|eot|>"]
PAD_TOKEN_ID = 0
EOS_TOKEN_IDS = [2, 3]
CHAT_TEMPLATE = (
    "{% for m in messages %}<|start|> {{ m.role }} {{ m.content }} <|eot|>{% endfor %}"
    "{% if add_generation_prompt %}<|start|> assistant {% endif %}"
)


def save_tiny_model(directory):
    """Save the model and its tokenizer to `directory`, and return that as a string. Two tokens can end a turn."""
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    tokens = ["<|pad|>", "<|start|>", *EOS_TOKENS, *WORDS]
    vocabulary = {token: token_id for token_id, token in enumerate(tokens)}
    word_tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="?"))
    word_tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=word_tokenizer,
        chat_template=CHAT_TEMPLATE,
        pad_token="<|pad|>",
        eos_token=EOS_TOKENS[0],
        extra_special_tokens=["<|start|>", EOS_TOKENS[1]],
    )
    tokenizer.save_pretrained(directory)

    transformers.set_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=len(vocabulary),
        initializer_range=0.1,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        pad_token_id=PAD_TOKEN_ID,
        bos_token_id=1,
        eos_token_id=EOS_TOKEN_IDS,
    )
    transformers.LlamaForCausalLM(config).save_pretrained(directory)
    return str(directory)
