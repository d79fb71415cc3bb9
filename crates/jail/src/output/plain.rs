//! Takes escape sequences and control characters out of a stream, however it is cut into pieces.

#[derive(Default)]
pub(super) struct Plain {
    state: State,
    /// The start of a character whose end has not come yet.
    partial: Vec<u8>,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Text,
    Escape,
    /// After `ESC [`, up to a letter.
    Control,
    /// A title or the like, up to a bell, the next escape or the end of the line.
    Payload,
}

impl Plain {
    /// Gives valid UTF-8. Line ends and tabs stay.
    pub(super) fn filter(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut bytes = [&std::mem::take(&mut self.partial), bytes].concat();
        let last_start = bytes.iter().rposition(|byte| byte & 0xc0 != 0x80).unwrap_or(0);
        if std::str::from_utf8(&bytes[last_start..]).is_err_and(|error| error.error_len().is_none())
        {
            self.partial = bytes.split_off(last_start);
        }
        let mut text = String::with_capacity(bytes.len());
        for c in String::from_utf8_lossy(&bytes).chars() {
            self.state = match (self.state, c) {
                (_, '\x1b') => State::Escape,
                (State::Escape, '[') | (State::Control, ' '..='?') => State::Control,
                (State::Escape, ']' | 'P' | 'X' | '^' | '_') => State::Payload,
                (State::Escape, ' '..='/') => State::Escape,
                (State::Escape | State::Control, '0'..='~') | (State::Payload, '\x07') => {
                    State::Text
                }
                (State::Payload, _) if c != '\n' => State::Payload,
                _ => {
                    text.extend((!c.is_control() || matches!(c, '\n' | '\r' | '\t')).then_some(c));
                    State::Text
                }
            };
        }
        text.into_bytes()
    }
}
