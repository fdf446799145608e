# Drives the Ruby bindings.

require 'chatpipe'

$stdout.sync = true

def member(enum, value) = enum.constants.find { |name| enum.const_get(name) == value }

def span(fields, name, unit = 0.001) = fields[name] && Time.at(fields[name].to_i * unit)

def patience(fields) = { timeout: span(fields, 'timeoutMs'), retry_for: span(fields, 'retryForMs') }

def make_client(fields)
  return Chatpipe::Client.for_caller(fields['name'], fields['meta']) if fields['meta']

  Chatpipe::Client.new(fields['name'], fields['pipe'], fields['token'], *patience(fields).values)
end

def make_message(fields)
  attachments = [
    fields['path'] && Chatpipe::Attachment::PATH.new(path: fields['path']),
    fields['image'] && Chatpipe::Attachment::IMAGE.new(bytes: fields['image'].b),
    fields['notes'] && Chatpipe::Attachment::TEXT.new(name: 'notes', text: fields['notes']),
    fields['output'] && Chatpipe::Attachment::TERMINAL.new(name: 'make', output: fields['output'])
  ]
  Chatpipe::Message.new(
    text: fields['text'], label: fields['label'], id: fields['id'], topic: fields['topic'],
    mode: fields['mode'] && Chatpipe::Mode.const_get(fields['mode'].upcase),
    wait: fields['wait'] && Chatpipe::Wait.const_get(fields['wait'].upcase),
    ttl: span(fields, 'ttlSeconds', 1), attachments: attachments.compact, **patience(fields)
  )
end

def answer(tag)
  receipt = yield
  return $stdout.write("#{tag} done\n") unless receipt.is_a?(Chatpipe::Receipt)

  words = [member(Chatpipe::Status, receipt.status), member(Chatpipe::Mode, receipt.mode), receipt.queued]
  $stdout.write("#{tag} sent #{words.join(' ')} #{receipt.id.unpack1('H*')}\n")
rescue Chatpipe::ChatpipeError::Failed => e
  delay = e.retry_after ? (e.retry_after.to_f * 1000).round : '-'
  $stdout.write("#{tag} failed #{member(Chatpipe::ErrorKind, e.kind)} #{e.retryable} #{delay} #{e.hint.unpack1('H*')}\n")
end

Thread.abort_on_exception = true
client = nil
$stdin.each_line do |line|
  tag, operation, *pairs = line.split
  fields = pairs.to_h { |pair| pair.split('=', 2) }
  fields.transform_values! { |hex| [hex].pack('H*').force_encoding('UTF-8') }
  case operation
  when 'client' then answer(tag) { client = make_client(fields) }
  when 'close' then answer(tag) { client.shutdown }
  else Thread.new(client) { |current| answer(tag) { current.inject_async(make_message(fields)) } }
  end
end
