//! Reads a pickle as data. A call in it is noted with its arguments, and never made.
//!
//! The opcodes are those that Python's `pickletools` documents for protocols 2 to 5.

use std::collections::HashMap;

use crate::error::Refusal;

/// A place in [`Pickle::objects`]. Objects may be shared, and may hold themselves.
pub type Id = usize;

const MAX_OBJECTS: usize = 1 << 21;

#[derive(Debug)]
pub enum Object<'a> {
    Bool(bool),
    Integer(i64),
    Text(&'a str),
    /// A tuple or a list.
    Sequence(Vec<Id>),
    /// Keys and values in turn.
    Dict(Vec<Id>),
    /// A module and a name in it.
    Global(&'a str, &'a str),
    Call {
        function: Id,
        arguments: Id,
    },
    /// Something that is stored beside the pickle.
    Persistent(Id),
    /// Nothing that a tensor is made of.
    Other,
}

pub struct Pickle<'a> {
    pub objects: Vec<Object<'a>>,
    pub root: Id,
}

#[derive(Default)]
struct Machine<'a> {
    rest: &'a [u8],
    objects: Vec<Object<'a>>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<u64, Id>,
}

pub fn parse(bytes: &[u8]) -> Result<Pickle<'_>, Refusal> {
    let mut machine = Machine { rest: bytes, ..Machine::default() };
    while machine.objects.len().max(machine.stack.len()).max(machine.marks.len()).max(machine.memo.len()) <= MAX_OBJECTS
    {
        let place = bytes.len() - machine.rest.len();
        let damaged = || format!("its pickle is damaged at byte {place}, or has a protocol below 2");
        match machine.take(1).ok_or_else(damaged)?[0] {
            b'.' => return Ok(Pickle { root: machine.stack.pop().ok_or_else(damaged)?, objects: machine.objects }),
            opcode => machine.step(opcode).ok_or_else(damaged)?,
        }
    }
    Err(format!("it holds more objects than the limit of {MAX_OBJECTS}").into())
}

impl<'a> Machine<'a> {
    fn take(&mut self, count: u64) -> Option<&'a [u8]> {
        self.rest.split_off(..usize::try_from(count).ok()?)
    }

    fn unsigned(&mut self, bytes: u64) -> Option<u64> {
        Some(self.take(bytes)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    /// Bytes that follow their length, which itself has so many.
    fn counted(&mut self, length_bytes: u64) -> Option<&'a [u8]> {
        self.unsigned(length_bytes).and_then(|length| self.take(length))
    }

    fn line(&mut self) -> Option<&'a str> {
        let line = self.take(self.rest.iter().position(|&byte| byte == b'\n')? as u64)?;
        self.take(1).and(str::from_utf8(line).ok())
    }

    fn last(&mut self, count: usize) -> Option<Vec<Id>> {
        Some(self.stack.split_off(self.stack.len().checked_sub(count)?))
    }

    fn since_mark(&mut self) -> Option<Vec<Id>> {
        self.marks.pop().and_then(|mark| self.last(self.stack.len().checked_sub(mark)?))
    }

    /// Items that are added to any other object are dropped.
    fn extend(&mut self, items: Vec<Id>) -> Option<()> {
        if let Object::Sequence(own) | Object::Dict(own) = &mut self.objects[*self.stack.last()?] {
            own.extend(items);
        }
        Some(())
    }

    fn remember(&mut self, key: u64) -> Option<()> {
        self.memo.insert(key, *self.stack.last()?);
        Some(())
    }

    fn recall(&mut self, key: u64) -> Option<()> {
        self.memo.get(&key).map(|&id| self.stack.push(id))
    }

    /// None if the opcode is unknown or cannot be carried out.
    fn step(&mut self, opcode: u8) -> Option<()> {
        match opcode {
            // PROTO, FRAME, MARK
            0x80 => self.take(1).map(drop),
            0x95 => self.take(8).map(drop),
            b'(' => {
                self.marks.push(self.stack.len());
                Some(())
            }
            // POP; BUILD, whose state no tensor needs; POP_MARK
            b'0' | b'b' => self.stack.pop().map(drop),
            b'1' => self.since_mark().map(drop),
            // BINPUT, LONG_BINPUT, MEMOIZE, BINGET, LONG_BINGET
            b'q' => self.unsigned(1).and_then(|key| self.remember(key)),
            b'r' => self.unsigned(4).and_then(|key| self.remember(key)),
            0x94 => self.remember(self.memo.len() as u64),
            b'h' => self.unsigned(1).and_then(|key| self.recall(key)),
            b'j' => self.unsigned(4).and_then(|key| self.recall(key)),
            // APPEND, SETITEM; APPENDS, SETITEMS, ADDITEMS
            b'a' => self.last(1).and_then(|items| self.extend(items)),
            b's' => self.last(2).and_then(|items| self.extend(items)),
            b'e' | b'u' | 0x90 => self.since_mark().and_then(|items| self.extend(items)),
            _ => {
                let object = self.object(opcode)?;
                self.stack.push(self.objects.len());
                self.objects.push(object);
                Some(())
            }
        }
    }

    fn object(&mut self, opcode: u8) -> Option<Object<'a>> {
        let text = |bytes| str::from_utf8(bytes).map_or(Object::Other, Object::Text);
        Some(match opcode {
            // NONE, EMPTY_SET, NEWTRUE, NEWFALSE
            b'N' | 0x8f => Object::Other,
            0x88 | 0x89 => Object::Bool(opcode == 0x88),
            // BININT1, BININT2, BININT, LONG1
            b'K' => Object::Integer(self.unsigned(1)? as i64),
            b'M' => Object::Integer(self.unsigned(2)? as i64),
            b'J' => Object::Integer((self.unsigned(4)? as i32).into()),
            0x8a => match self.counted(1)? {
                [] => Object::Integer(0),
                [low @ .., top] if low.len() < 8 => Object::Integer(
                    low.iter().rev().fold((*top as i8).into(), |value, &byte| value << 8 | i64::from(byte)),
                ),
                _ => Object::Other,
            },
            // BINFLOAT; SHORT_BINBYTES, SHORT_BINSTRING; BINBYTES, BINSTRING, LONG4; BINBYTES8, BYTEARRAY8
            b'G' => self.take(8).map(|_| Object::Other)?,
            b'C' | b'U' => self.counted(1).map(|_| Object::Other)?,
            b'B' | b'T' | 0x8b => self.counted(4).map(|_| Object::Other)?,
            0x8e | 0x96 => self.counted(8).map(|_| Object::Other)?,
            // SHORT_BINUNICODE, BINUNICODE, BINUNICODE8
            0x8c => text(self.counted(1)?),
            b'X' => text(self.counted(4)?),
            0x8d => text(self.counted(8)?),
            // EMPTY_TUPLE, EMPTY_LIST, TUPLE1 to TUPLE3, TUPLE, EMPTY_DICT, FROZENSET
            b')' | b']' => Object::Sequence(Vec::new()),
            0x85..=0x87 => Object::Sequence(self.last(usize::from(opcode - 0x84))?),
            b't' => Object::Sequence(self.since_mark()?),
            b'}' => Object::Dict(Vec::new()),
            0x91 => self.since_mark().map(|_| Object::Other)?,
            // GLOBAL, STACK_GLOBAL
            b'c' => Object::Global(self.line()?, self.line()?),
            0x93 => match self.last(2)?.iter().map(|&id| &self.objects[id]).collect::<Vec<_>>()[..] {
                [&Object::Text(module), &Object::Text(name)] => Object::Global(module, name),
                _ => return None,
            },
            // REDUCE, NEWOBJ, NEWOBJ_EX, BINPERSID
            b'R' | 0x81 => {
                let (arguments, function) = (self.stack.pop()?, self.stack.pop()?);
                match self.objects[function] {
                    Object::Global("collections", "OrderedDict" | "defaultdict") => Object::Dict(Vec::new()),
                    _ => Object::Call { function, arguments },
                }
            }
            0x92 => self.last(3).map(|_| Object::Other)?,
            b'Q' => Object::Persistent(self.stack.pop()?),
            _ => return None,
        })
    }
}
