export function Code({ text, className = "" }: { text: string; language?: string; className?: string }) {
  return <code className={className}>{text}</code>;
}
