// The frame around an answer, with its loading, empty and error states.

import type { ComponentChildren } from "preact";
import type { Request } from "../api/request";
import { Advice } from "./Advice";
import { Icon } from "./Icon";

interface CardProps {
  title: string;
  /** Shown instead of the title, which then names the card only to screen readers. */
  heading?: ComponentChildren;
  tools?: ComponentChildren;
  class?: string;
  children: ComponentChildren;
}

export function Card({ title, heading, tools, class: extra = "", children }: CardProps) {
  return (
    <section class={`card ${extra}`} aria-label={title}>
      <header>
        {heading ?? <h2>{title}</h2>}
        {tools && <div class="tools">{tools}</div>}
      </header>
      {children}
    </section>
  );
}

/** The server's messages are lower-case lines, made for a terminal. */
export function sentence(text: string): string {
  const capital = /^[a-z]+[ ,:]/.test(text) ? text.charAt(0).toUpperCase() + text.slice(1) : text;
  return /[.?!]$/.test(text) ? capital : `${capital}.`;
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <h3>{title}</h3>
      {children}
    </div>
  );
}

export function Notes({ notes = [] }: { notes?: readonly string[] }) {
  return (
    <>
      {notes.map((note) => (
        <p class="note" key={note}>
          <Advice text={sentence(note)} />
        </p>
      ))}
    </>
  );
}

export function Failure({ message }: { message: string }) {
  return (
    <div class="failure" role="alert">
      <Icon name="alert" />
      <span>{sentence(message)}</span>
    </div>
  );
}

interface LoadedProps<Answer> {
  request: Request<Answer>;
  children: (answer: Answer) => ComponentChildren;
}

export function Loaded<Answer>({ request, children }: LoadedProps<Answer>) {
  const { data, error, loading } = request;
  return (
    <div class="loaded" aria-busy={loading}>
      {error && <Failure message={error.message} />}
      {!error && data !== null && children(data)}
      {loading && data === null && <div class="skeleton" role="status" aria-label="Loading" />}
    </div>
  );
}
