//! From a request's sources to a checked package and its lowerer.

use ingot_base::{Diagnostic, Pos};
use ingot_lower::{EmbedPattern, Lowerer};
use ingot_opt::timed;
use ingot_processor::Processor;
use ingot_types::CheckedPackage;
use rayon::prelude::*;

use crate::{Failure, Request};

pub(crate) fn check(request: &Request) -> Result<CheckedPackage, Failure> {
    let release = request.options.release;
    let parsed: Vec<_> = request
        .sources
        .par_iter()
        .map(|file| timed("parse", || ingot_syntax::parse(file.name, &file.text, release)))
        .collect();
    let (mut files, mut errors) = (Vec::new(), Vec::new());
    for result in parsed {
        match result {
            Ok(file) => files.push(file),
            Err(mistakes) => errors.extend(mistakes),
        }
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    let complete = request.symabis.is_none();
    let (go_version, is_std, describe) = (request.language, request.standard, request.options.describe);
    let options = ingot_check::Options { release, go_version, is_std, complete, describe };
    let import = |path: &str| request.imports.get(path).map(|export| export.package);
    timed("check", || ingot_check::check_package(request.path, &files, &import, &options))
}

pub(crate) fn lowerer<'a>(request: &Request, package: &'a CheckedPackage) -> Result<Lowerer<'a>, Failure> {
    let embeds = package.embeds.first().map_or(Ok(Vec::new()), |directive| read_embeds(request, directive.pos));
    let options = ingot_lower::Options {
        release: request.options.release,
        processor: Processor::named(&request.options.goarch).ok_or_else(|| request.options.unsupported())?,
        level: request.options.level,
        unoptimised: request.options.no_optimise,
        race: request.options.race,
        check_pointers: request.options.check_pointers,
        unoptimised_instances: request.options.no_optimise && request.options.uniform,
        symabis: request.symabis.clone().unwrap_or_default(),
        embeds: embeds?,
        counter_prefix: request.counter_prefix.clone(),
    };
    timed("static data", || Lowerer::new(package, options)).map_err(|error| vec![error])
}

fn read_embeds(request: &Request, pos: Pos) -> Result<Vec<EmbedPattern>, Failure> {
    let read = |(name, path): &(String, _)| match std::fs::read(path) {
        Ok(contents) => Ok((name.clone(), contents)),
        Err(error) => Err(vec![Diagnostic::new(pos, format_args!("embed {name}: {error}"))]),
    };
    let patterns = request.embeds.iter().map(|(pattern, files)| {
        Ok(EmbedPattern { pattern: pattern.clone(), files: files.iter().map(read).collect::<Result<_, Failure>>()? })
    });
    patterns.collect()
}
