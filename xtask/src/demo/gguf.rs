//! Writes GGUF version 3, the engines' file format, and quantizes weights for it.

use half::{bf16, f16};

/// Tensors start at multiples of this.
pub(super) const ALIGNMENT: u64 = 32;

/// Quantized weights share a scale in blocks of this many.
const BLOCK: usize = 32;

pub(super) enum Field {
    Number(u32),
    Real(f32),
    Flag(bool),
    Text(String),
    Texts(Vec<String>),
    Numbers(Vec<i32>),
}

/// How weights are stored. The numbers are the format's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    F32 = 0,
    Q4 = 2,
    Q8 = 8,
}

pub(super) struct Tensor {
    pub(super) name: String,
    /// Outermost dimension first.
    pub(super) shape: Vec<u64>,
    pub(super) encoding: Encoding,
}

impl Tensor {
    /// The bytes that it takes in the file, with its padding.
    pub(super) fn size(&self) -> u64 {
        let bytes_per_block = match self.encoding {
            Encoding::F32 => 4 * BLOCK,
            Encoding::Q4 => 2 + BLOCK / 2,
            Encoding::Q8 => 2 + BLOCK,
        };
        (self.shape.iter().product::<u64>() / BLOCK as u64 * bytes_per_block as u64)
            .next_multiple_of(ALIGNMENT)
    }
}

/// All that comes before the first tensor's data.
pub(super) fn header<'t>(
    fields: &[(&str, Field)],
    tensors: impl ExactSizeIterator<Item = &'t Tensor>,
) -> Vec<u8> {
    let word = |number: u32| number.to_le_bytes().to_vec();
    let long = |number: usize| (number as u64).to_le_bytes().to_vec();
    let text = |text: &str| [long(text.len()), text.into()].concat();
    let mut parts = vec![b"GGUF".to_vec(), word(3), long(tensors.len()), long(fields.len())];
    for (key, field) in fields {
        parts.push(text(key));
        parts.extend(match field {
            Field::Number(number) => vec![word(4), word(*number)],
            Field::Real(real) => vec![word(6), word(real.to_bits())],
            Field::Flag(flag) => vec![word(7), vec![u8::from(*flag)]],
            Field::Text(one) => vec![word(8), text(one)],
            Field::Texts(all) => vec![
                word(9),
                word(8),
                long(all.len()),
                all.iter().flat_map(|one| text(one)).collect(),
            ],
            Field::Numbers(all) => vec![
                word(9),
                word(5),
                long(all.len()),
                all.iter().flat_map(|one| one.to_le_bytes()).collect(),
            ],
        });
    }
    let mut offset = 0u64;
    for tensor in tensors {
        let shape = tensor.shape.iter().rev().flat_map(|length| length.to_le_bytes()).collect();
        parts.extend([
            text(&tensor.name),
            word(tensor.shape.len() as u32),
            shape,
            word(tensor.encoding as u32),
            offset.to_le_bytes().into(),
        ]);
        offset += tensor.size();
    }
    let mut header = parts.concat();
    header.resize(header.len().next_multiple_of(ALIGNMENT as usize), 0);
    header
}

/// Encodes whole blocks of BF16 weights.
pub(super) fn encode(source: &[u8], encoding: Encoding) -> Vec<u8> {
    let mut encoded = Vec::with_capacity(source.len() / 2);
    for block in source.as_chunks::<{ 2 * BLOCK }>().0 {
        let weights: [f32; BLOCK] = std::array::from_fn(|index| {
            bf16::from_le_bytes([block[2 * index], block[2 * index + 1]]).into()
        });
        let extreme = weights
            .iter()
            .fold(0.0f32, |most, weight| if weight.abs() > most.abs() { *weight } else { most });
        let scale = if encoding == Encoding::Q4 { extreme / -8.0 } else { extreme.abs() / 127.0 };
        let steps = weights.map(|weight| if scale == 0.0 { 0.0 } else { weight / scale });
        let nibble = |step: f32| ((step + 8.5) as u8).min(15);
        match encoding {
            Encoding::F32 => encoded.extend(weights.iter().flat_map(|weight| weight.to_le_bytes())),
            Encoding::Q4 => {
                encoded.extend(f16::from_f32(scale).to_le_bytes());
                encoded.extend(
                    (0..BLOCK / 2)
                        .map(|index| nibble(steps[index]) | nibble(steps[index + BLOCK / 2]) << 4),
                );
            }
            Encoding::Q8 => {
                encoded.extend(f16::from_f32(scale).to_le_bytes());
                encoded.extend(steps.map(|step| step.round() as i8 as u8));
            }
        }
    }
    encoded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantized_weights_decode_to_within_one_step() {
        let weights: Vec<f32> =
            (0..BLOCK).map(|index| bf16::from_f32((index as f32 * 0.7).sin()).into()).collect();
        let source: Vec<u8> =
            weights.iter().flat_map(|weight| bf16::from_f32(*weight).to_le_bytes()).collect();
        for (encoding, length) in [(Encoding::Q4, 18), (Encoding::Q8, 34)] {
            let block = encode(&source, encoding);
            assert_eq!(block.len(), length);
            let scale = f32::from(f16::from_le_bytes([block[0], block[1]]));
            for (index, weight) in weights.iter().enumerate() {
                let step = match encoding {
                    Encoding::Q4 => f32::from(block[2 + index % 16] >> (index / 16 * 4) & 15) - 8.0,
                    _ => f32::from(block[2 + index] as i8),
                };
                assert!(
                    (step * scale - weight).abs() <= scale.abs() * 1.01,
                    "{encoding:?} {index}"
                );
            }
        }
    }
}
