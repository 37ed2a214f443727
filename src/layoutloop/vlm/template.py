"""The special tokens and the chat template of a LLaVA that is trained from scratch."""

PAD, STOP, IMAGE = "<pad>", "<stop>", "<image>"
HUMAN, ASSISTANT = "Human: ", "\nAssistant: "

# Uni-Layout, Eq. 1.
CHAT_TEMPLATE = (
    "{% for message in messages %}"
    f"{{{{ {HUMAN!r} if message.role == 'user' else {ASSISTANT!r} }}}}"
    f"{{% for part in message.content %}}{{{{ {IMAGE!r} if part.type == 'image' else part.text }}}}{{% endfor %}}"
    f"{{{{ {STOP!r} if message.role == 'assistant' else '' }}}}"
    "{% endfor %}"
    f"{{{{ {ASSISTANT!r} if add_generation_prompt else '' }}}}"
)
