# Streaming Flow Policy at full size. Train it on a GPU. Its authors give Diffusion Policy's U-Net
# one action at a time, which makes it a residual MLP with about this many weights in use.
extends: mip_published
method: {name: streaming_flow}
network: {dropout: 0}
