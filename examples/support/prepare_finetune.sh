# shellcheck shell=bash
# Sourced by examples/run. Configures `finetune` for the data's classes, and adds --weights to the flags if they lack it.
ninja -C "$build" examples/finetune_sizes >&2
sizes=$("$build/examples/finetune_sizes" "$@")
[[ $sizes =~ ^[0-9]+,[0-9]+$ ]] || { echo "$sizes"; exit; }  # the help
meson configure "$build" "-Dfinetune_sizes=$sizes"

if [[ $given != *" --weights"[\ =]* ]]; then
    model=timm/resnet18.a1_in1k
    kept=$cache/$model
    for file in config.json model.safetensors; do
        [[ ! -f $kept/$file ]] || continue
        echo "Fetching $model/$file into $kept" >&2
        curl --fail --location --progress-bar --create-dirs --output "$kept/$file.part" \
            "https://huggingface.co/$model/resolve/main/$file"
        mv "$kept/$file.part" "$kept/$file"
    done
    set -- "$@" --weights "$kept/model.safetensors"
fi
